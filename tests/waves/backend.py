"""LLVM's real optimiser and AMDGPU back end, from the llvmlite wheel."""

from llvmlite import binding as llvm

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()

TRIPLE = "amdgcn-amd-amdhsa"
CHIPS = ("gfx900", "gfx1030")
BUILDS = [(chip, optimised) for chip in CHIPS for optimised in (False, True)]


def compile_ir(text, chip, optimised=False):
    """Verifies `text` and returns its assembly. `optimised` runs the -O3 pipeline first."""
    module = llvm.parse_assembly(text, llvm.create_context())
    module.verify()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(
        cpu=chip, opt=3 if optimised else 2, reloc="pic", codemodel="small"
    )
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    if optimised:
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        passes.getModulePassManager().run(module, passes)
    return machine.emit_assembly(module)
