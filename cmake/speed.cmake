# What keeps compiling short: ccache where it is installed, and one compilation for each folder.
find_program(CCACHE ccache)
foreach(language CXX CUDA)
  if(CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
    set(CMAKE_${language}_COMPILER_LAUNCHER ${CCACHE})
  endif()
endforeach()

option(DLCACHE_UNITY "Compile each folder as one unit. OFF is quicker after editing one file" ON)

# Adds the C++ files of some folders to a target. The files of one folder are compiled together, so
# their private names must differ. Highway includes a kernel's file once for each instruction set,
# so those stay apart.
function(dlcache_add_folders target)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DLCACHE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source ${sources})
    file(RELATIVE_PATH name ${PROJECT_SOURCE_DIR} ${source})
    if(NOT name MATCHES "^lib/kernels/")
      cmake_path(GET name PARENT_PATH folder)
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    elseif(NOT DLCACHE_SANITIZE)
      set_source_files_properties(${source} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
    endif()
  endforeach()
endfunction()

# Outside the kernels, -O3 takes a quarter longer to compile, and only its vectoriser pays.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -ftree-vectorize")
endif()

# For code that handles names and text, and no pixels. It compiles a fifth faster again.
set(lightly_optimised $<$<CONFIG:Release>:-O1>)
