# `./dev package` builds it. The versions are those of environment.yml.
package:
  name: fovea
  version: ${{ env.get("FOVEA_VERSION") }}

source:
  path: ../..

build:
  string: py314_0
  script:
    # conda-forge has neither OpenVINO's headers for each version nor this nanobind.
    - env -u PIP_NO_INDEX python3 -m pip install --quiet --no-deps --target headers openvino==2026.2.1 "nanobind==3.1.*"
    - export PYTHONPATH=$PWD/headers
    - >-
      meson setup build --prefix "$PREFIX" -Dtests=disabled
      -Dopenvino=enabled -Donnxruntime=enabled -Danalytics=enabled -Dpython=enabled
    - meson compile -C build -j "$CPU_COUNT"
    - meson install -C build --quiet

requirements:
  build:
    - gxx_linux-${{ "64" if x86_64 else "aarch64" }} 16.*
    - ninja
    - pkg-config
    - sysroot_linux-${{ "64" if x86_64 else "aarch64" }} 2.28.*
  host:
    - cli11 2.7.*
    - cppzmq 4.11.*
    - expat 2.*
    - ffmpeg 8.1.*
    - fmt 12.*
    - glib
    - gst-plugins-bad 1.28.3.*
    - gst-plugins-base 1.28.3.*
    - gstreamer 1.28.3.*
    - libarchive 3.8.*
    - libcurl 8.*
    - libhwy 1.4.*
    - libopencv 5.0.*
    - libopenvino 2026.2.1.*
    - libpng 1.6.*
    - libprotobuf 7.*
    - libsoup 3.*
    - meson 1.12.* # under `build` it would bring a second Python, which hides this one
    - mosquitto 2.0.*
    - nlohmann_json 3.12.*
    - numpy 2.*
    - onnxruntime-cpp 1.24.* *cpu
    - openssl 3.*
    - pango 1.*
    - pip
    - prometheus-cpp 1.3.*
    - pugixml 1.15.*
    - python 3.14.*
    - simdjson 4.*
    - yaml-cpp 0.8.*
    - zeromq
    - zlib 1.*
  run:
    - font-ttf-noto-cjk 2.*
    - gst-plugins-good 1.28.3.*
    - libopenblas * openmp*
    - libopenvino 2026.2.1.*
    - mosquitto 2.0.*

tests:
  - script: fovea doctor
  - python:
      imports: [fovea]
      pip_check: false

about:
  summary: Finds, tracks and counts objects in video
  license: Apache-2.0
  license_file: LICENSE
