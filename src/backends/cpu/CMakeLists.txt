find_package(hwy REQUIRED)

berth_library(cpu_simd
  SOURCES simd/arithmetic.cc simd/convert.cc simd/fold.cc simd/math.cc simd/matrix_kernels.cc simd/move.cc
    simd/fft_panel.cc simd/vector_kernels.cc
  USES berth_compile hwy::hwy
  OWN_FLAGS)

# Each vector loop is compiled for every target, so the list is kept to those that matter: on x86, SSE4 as the least
# that runs, AVX2 and AVX-512; on Arm, NEON.
target_compile_definitions(berth_cpu_simd PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)" HWY_DISABLE_PCLMUL_AES)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(berth_cpu_simd PRIVATE -march=x86-64-v2)
  set(machine_code machine_code/registers_x86.cc machine_code/scalarizer.cc machine_code/emitter_x86.cc
                   machine_code/machine_code_x86.cc machine_code/vector_ops_x86.cc machine_code/vector_run_x86.cc)
else()
  set(machine_code machine_code/machine_code_none.cc)
endif()

# The reference builds, linked statically: they start no threads, keep no state and cannot meet another LAPACK in the
# process. The libblas.a outside blas/ is whichever BLAS the system prefers.
find_library(LAPACK_ARCHIVE liblapack_pic.a REQUIRED)
find_file(BLAS_ARCHIVE blas/libblas.a PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} REQUIRED)

berth_library(cpu
  SOURCES
    cpu_device.cc cpu_program.cc foreign_memory.cc host_memory.cc instruction_set.cc primitives/host_call.cc
    machine_code/code_memory.cc ${machine_code}
    collectives/communication.cc
    fft/fft.cc fft/tables.cc lapack/blas.cc lapack/lapack.cc lapack/matrices.cc
    primitives/argsort.cc primitives/primitives.cc primitives/scan.cc primitives/triangular.cc
    primitives/random_key.cc
    products/contraction.cc products/matrix_product.cc
    tiles/scalar_loops.cc tiles/tile_program.cc tiles/tile_schedule.cc tiles/tile_task.cc tiles/tiling.cc
  USES berth_cpu_simd berth_runtime hwy::hwy_contrib ${LAPACK_ARCHIVE} ${BLAS_ARCHIVE})
