# A project of a user's own. The test adds manual.cpp, the first example of docs/reference/cpp.md.
cmake_minimum_required(VERSION 3.23)
project(consumer LANGUAGES CXX)

find_package(dlcache REQUIRED)
foreach(program train manual)
  add_executable(${program} ${program}.cpp)
  target_link_libraries(${program} PRIVATE dlcache::dlcache)
endforeach()
