add_executable(many_workers many_workers.cpp)
target_link_libraries(many_workers PRIVATE dlcache_runtime dlcache_private)

add_executable(decode_rate decode_rate.cpp)
target_link_libraries(decode_rate PRIVATE dlcache_runtime dlcache_private)

# The limits that dlcache is measured against. They share no code with it.
add_executable(bare_copy limits/bare_copy.cpp)
target_link_libraries(bare_copy PRIVATE dlcache_private Threads::Threads)

add_executable(bare_decode limits/bare_decode.cpp)
target_link_libraries(bare_decode PRIVATE dlcache_private dlcache_opencv PkgConfig::libjpeg Threads::Threads)

add_executable(bare_read limits/bare_read.cpp)
target_link_libraries(bare_read PRIVATE dlcache_private Threads::Threads)

add_executable(bare_stat limits/bare_stat.cpp)
target_link_libraries(bare_stat PRIVATE dlcache_private)
