# dlcache/torch.hpp on a simulated GPU backend. `make libtorch` builds it like examples/libtorch.
cmake_minimum_required(VERSION 3.23)
project(simulated_libtorch LANGUAGES CXX)

set(TORCH "" CACHE PATH "The folder of pip's torch package")

find_package(dlcache REQUIRED)
find_package(GTest REQUIRED)
add_executable(simulated_libtorch backend.cpp data_loader_test.cpp)
target_include_directories(simulated_libtorch SYSTEM PRIVATE ${TORCH}/include)
target_compile_definitions(simulated_libtorch PRIVATE DLCACHE_NO_CUDA_HEADERS)
target_link_directories(simulated_libtorch PRIVATE ${TORCH}/lib)
# Without torch_cuda, whose place backend.cpp takes.
target_link_libraries(simulated_libtorch PRIVATE dlcache::dlcache torch_cpu c10 GTest::gtest_main)
