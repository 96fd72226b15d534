// Bounds the dot product of each thread's two rows from both sides. docs/llvm.md has the commands.

static float fma_down(float a, float b, float sum) {
#pragma STDC FENV_ROUND FE_DOWNWARD
  return a * b + sum;
}

static float fma_up(float a, float b, float sum) {
#pragma STDC FENV_ROUND FE_UPWARD
  return a * b + sum;
}

kernel void bound_dot(global const float *a, global const float *b, int count, global float2 *bounds) {
  int thread = __builtin_amdgcn_workitem_id_x();
  float lo = 0, hi = 0;
  for (int i = thread * count; i < (thread + 1) * count; i++) {
    lo = fma_down(a[i], b[i], lo);
    hi = fma_up(a[i], b[i], hi);
  }
  bounds[thread] = (float2)(lo, hi);
}
