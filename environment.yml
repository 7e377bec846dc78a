# All that dlcache is built with, for a machine where you cannot install packages. See docs/installing.md.
name: dlcache
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - cxx-compiler
  # The C library of RHEL 8, so that what is built runs on every node.
  - sysroot_linux-64=2.28
  - cmake
  - make
  - ninja
  - pkg-config
  - cli11
  - fmt
  - giflib
  - gtest
  - libarchive
  - libdeflate
  - libexif
  - libhwy
  - libiconv
  - libjpeg-turbo
  - libopencv
  - libpng
  - libtiff
  - libutf8proc
  - libwebp-base
  - lmdb
  - nlohmann_json
  - pugixml
  - xxhash
  - yaml-cpp
  - zlib
  - zstd
