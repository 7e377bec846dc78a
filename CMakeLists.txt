cmake_minimum_required(VERSION 3.23)
project(dlcache VERSION 0.1.0 LANGUAGES CXX)

option(DLCACHE_COMPILER "Build the compiler and the dlcache command, which need OpenCV" ON)
option(DLCACHE_DEVELOPER "Build the tests and benchmarks too" OFF)
option(DLCACHE_WHEEL "Link for a manylinux wheel. Only `make wheel` sets this" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/speed.cmake)
include(cmake/libraries.cmake)
include(cmake/cuda.cmake)
include(cmake/sanitizers.cmake)
if(DLCACHE_WHEEL)
  include(cmake/wheel/linking.cmake)
endif()

# For the project's own targets: the private headers, and the warnings.
add_library(dlcache_private INTERFACE)
target_include_directories(dlcache_private INTERFACE lib)
target_compile_definitions(dlcache_private INTERFACE DLCACHE_VERSION="${PROJECT_VERSION}")
target_compile_options(dlcache_private INTERFACE
  -Wall -Wextra -Wconversion -Wshadow
  # GCC 12 warns falsely inside the standard library's strings and vectors.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>
  # Random draws must round alike on every processor.
  -ffp-contract=off
  # Lets loops with a comparison of floats vectorise. It changes no result.
  -fno-trapping-math)
target_link_libraries(dlcache_private INTERFACE fmt::fmt nlohmann_json::nlohmann_json)

set(runtime_units
  "lib/store lib/base lib/codec lib/device"
  "lib/loader lib/plan lib/render lib/dataset lib/sampling lib/batch"
  lib/transforms)
set(compiler_units
  "lib/compiler lib/decode"
  "lib/sources lib/sources/layouts"
  "lib/sources/archives lib/sources/records"
  lib/sources/layouts/*
  "lib/sources/layouts/tables lib/sources/layouts/masks")

# Highway includes a kernel's file once for each instruction set, so each is a unit of its own.
file(GLOB kernels CONFIGURE_DEPENDS lib/kernels/*.cpp)
if(NOT DLCACHE_SANITIZE)
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
endif()

add_library(dlcache_runtime STATIC ${kernels})
dlcache_add_units(dlcache_runtime ${runtime_units})
add_library(dlcache::dlcache ALIAS dlcache_runtime)
target_compile_features(dlcache_runtime PUBLIC cxx_std_20)
target_include_directories(dlcache_runtime PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(dlcache_runtime PRIVATE
  $<BUILD_INTERFACE:dlcache_private> $<BUILD_INTERFACE:dlcache_highway>
  fmt::fmt PkgConfig::libhwy PkgConfig::libjpeg PkgConfig::libzstd PkgConfig::libxxhash
  Threads::Threads)
if(DLCACHE_CUDA)
  # Apart from the runtime, whose compiler options nvcc does not take.
  add_library(dlcache_kernels OBJECT lib/device/cuda/launch.cu)
  target_include_directories(dlcache_kernels PRIVATE lib)
  target_sources(dlcache_runtime PRIVATE lib/device/cuda/gpu.cpp $<TARGET_OBJECTS:dlcache_kernels>)
  target_link_libraries(dlcache_runtime PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(dlcache_runtime PRIVATE lib/device/absent/gpu.cpp)
endif()
if(DLCACHE_XXH_DISPATCH)
  target_compile_definitions(dlcache_runtime PRIVATE DLCACHE_XXH_DISPATCH)
endif()

include(cmake/package.cmake)

if(DLCACHE_COMPILER)
  add_library(dlcache_compiler STATIC)
  dlcache_add_units(dlcache_compiler ${compiler_units})
  target_link_libraries(dlcache_compiler PUBLIC
    dlcache_runtime dlcache_private dlcache_opencv
    PkgConfig::libjpeg PkgConfig::libpng PkgConfig::libwebp PkgConfig::libwebpdemux
    PkgConfig::libtiff-4 PkgConfig::libexif PkgConfig::pugixml PkgConfig::yaml-cpp
    PkgConfig::libarchive PkgConfig::libdeflate PkgConfig::zlib Iconv::Iconv
    PkgConfig::libxxhash system::gif system::lmdb system::utf8proc)

  add_executable(dlcache)
  dlcache_add_units(dlcache tools/dlcache)
  target_link_libraries(dlcache PRIVATE
    dlcache_compiler CLI11::CLI11)
  target_compile_options(dlcache PRIVATE ${lightly_optimised})
  install(TARGETS dlcache DESTINATION bin)
endif()

if(SKBUILD)
  find_package(nanobind CONFIG REQUIRED)
  # STABLE_ABI takes effect only if the wheel asks for it, with the setting wheel.py-api.
  set(module_options STABLE_ABI NOSTRIP NOMINSIZE NB_DOMAIN dlcache NB_SUPPRESS_WARNINGS)
  nanobind_add_module(_core ${module_options})
  dlcache_add_units(_core python/bindings)
  target_link_libraries(_core PRIVATE dlcache_runtime dlcache_private)
  target_compile_options(_core PRIVATE ${lightly_optimised})
  foreach(library nanobind-static nanobind-static-abi3)
    if(TARGET ${library})
      set_target_properties(${library} PROPERTIES UNITY_BUILD ${DLCACHE_UNITY} UNITY_BUILD_BATCH_SIZE 0)
    endif()
  endforeach()
  if(DLCACHE_WHEEL)
    target_link_options(_core PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/wheel/exports.map)
  endif()
  install(TARGETS _core DESTINATION .)
endif()

if(DLCACHE_DEVELOPER)
  enable_testing()
  add_subdirectory(tests)
  if(DLCACHE_COMPILER)
    add_subdirectory(benchmarks)
  endif()
endif()
