# What keeps compiling short: ccache where it is installed, and few units, since every
# unit parses the same headers and instantiates the same templates.
find_program(CCACHE ccache)
foreach(language CXX CUDA)
  if(CCACHE AND NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
    set(CMAKE_${language}_COMPILER_LAUNCHER ${CCACHE})
  endif()
endforeach()

option(DLCACHE_UNITY "Compile a few large units. OFF is quicker after editing one file" ON)

# Adds the C++ files of some folders to a target. Each further argument is one unit: its folders,
# between spaces. The private names in a unit's files must differ.
function(dlcache_add_units target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${DLCACHE_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(unit ${ARGN})
    string(REGEX REPLACE "([^ ]+) *" "${PROJECT_SOURCE_DIR}/\\1/*.cpp;" patterns "${unit}")
    file(GLOB sources CONFIGURE_DEPENDS ${patterns})
    target_sources(${target} PRIVATE ${sources})
    string(REGEX MATCH "[^ ]+" first "${unit}")
    string(MAKE_C_IDENTIFIER ${first} group)
    # A file that an earlier unit also has moves to this one.
    set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Outside the kernels, -O3 takes a quarter longer to compile, and only its vectoriser pays.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  string(APPEND CMAKE_CXX_FLAGS_RELEASE " -ftree-vectorize")
endif()

# For the command and the bindings, which only pass work on. It compiles a fifth faster again.
set(lightly_optimised $<$<CONFIG:Release>:-O1>)
