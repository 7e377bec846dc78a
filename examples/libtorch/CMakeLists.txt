# cmake -S . -B build -DCMAKE_PREFIX_PATH=<where dlcache is installed> -DTORCH=<pip's torch folder>
cmake_minimum_required(VERSION 3.23)
project(train LANGUAGES CXX)

set(TORCH "" CACHE PATH "The folder of pip's torch package, or of an unpacked LibTorch")

find_package(dlcache REQUIRED)
add_executable(train train.cpp)
target_link_libraries(train PRIVATE dlcache::dlcache)

# find_package(Torch) also works, but pip's torch then needs the CUDA Toolkit even for the CPU.
target_include_directories(train SYSTEM PRIVATE ${TORCH}/include ${TORCH}/include/torch/csrc/api/include)
target_link_directories(train PRIVATE ${TORCH}/lib)
target_link_libraries(train PRIVATE torch_cpu c10)

# No symbol of torch_cuda or torch_hip is named, but loading it registers the GPU's operators.
foreach(backend torch_cuda torch_hip)
  if(EXISTS ${TORCH}/lib/lib${backend}.so)
    target_link_libraries(train PRIVATE "-Wl,--no-as-needed" ${backend})
    # The linker may find the system's NCCL or cuDNN. The program will load torch's own.
    target_link_options(train PRIVATE "-Wl,--allow-shlib-undefined")
  endif()
endforeach()

# dlcache's own uploads need CUDA's headers. Without them, LibTorch uploads the batches.
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND EXISTS ${TORCH}/lib/libtorch_cuda.so)
  target_link_libraries(train PRIVATE CUDA::cudart_static c10_cuda)
endif()
