# The compiler and the libraries that `make wheel` builds with. It makes this environment itself.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - cmake=4
  - ninja
  - pkg-config
  # The C library of RHEL 8.
  - sysroot_linux-64=2.28
  - gxx_impl_linux-64=14.4.0
  - cuda-nvcc-impl=13.0.88
  - cuda-cudart-static=13.0.96
  - bzip2=1.0.8
  - cli11=2.7.2
  - fmt=12.2.0
  - giflib=6.1.3
  # Later builds need a newer libstdc++ than RHEL 8 has.
  - lerc=4.0.0=h27087fc_0
  - libarchive=3.8.9
  - libdeflate=1.25
  - libexif=0.6.26
  - libhwy=1.4.0
  - libiconv=1.18
  - libjpeg-turbo=3.2.0
  - liblzma-devel=5.8.3
  - libpng=1.6.59
  - libtiff=4.7.1
  - libutf8proc=2.11.3
  - libwebp-base=1.6.0
  - lmdb=0.9.35
  - nlohmann_json=3.12.0
  - openssl=3.6
  - pugixml=1.15
  - yaml-cpp-static=0.8.0
  - zlib=1.3.2
  - zstd=1.5.7
