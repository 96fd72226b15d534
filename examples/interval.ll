; Interval arithmetic: each thread adds up its own row of `count` intervals. The lower bound rounds down
; and the upper bound rounds up, so the true sum lies between them. Their difference rounds to nearest.
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @sum_intervals(ptr addrspace(1) %rows, i32 %count, ptr addrspace(1) %out) strictfp {
entry:
  %thread = call i32 @llvm.amdgcn.workitem.id.x() strictfp
  %first = mul i32 %thread, %count
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %lo = phi float [ 0.0, %entry ], [ %new_lo, %loop ]
  %hi = phi float [ 0.0, %entry ], [ %new_hi, %loop ]
  %index = add i32 %first, %i
  %address = getelementptr <2 x float>, ptr addrspace(1) %rows, i32 %index
  %term = load <2 x float>, ptr addrspace(1) %address
  %term_lo = extractelement <2 x float> %term, i32 0
  %term_hi = extractelement <2 x float> %term, i32 1
  %new_lo = call float @llvm.experimental.constrained.fadd.f32(float %lo, float %term_lo,
      metadata !"round.downward", metadata !"fpexcept.ignore") strictfp
  %new_hi = call float @llvm.experimental.constrained.fadd.f32(float %hi, float %term_hi,
      metadata !"round.upward", metadata !"fpexcept.ignore") strictfp
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done

done:
  %width = call float @llvm.experimental.constrained.fsub.f32(float %new_hi, float %new_lo,
      metadata !"round.tonearest", metadata !"fpexcept.ignore") strictfp
  %with_lo = insertelement <3 x float> poison, float %new_lo, i32 0
  %with_hi = insertelement <3 x float> %with_lo, float %new_hi, i32 1
  %result = insertelement <3 x float> %with_hi, float %width, i32 2
  %slot = getelementptr <3 x float>, ptr addrspace(1) %out, i32 %thread
  store <3 x float> %result, ptr addrspace(1) %slot
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare float @llvm.experimental.constrained.fadd.f32(float, float, metadata, metadata)
declare float @llvm.experimental.constrained.fsub.f32(float, float, metadata, metadata)
