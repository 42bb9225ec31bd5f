# Everything needed to build, test and run Fovea. `./dev` creates it in .dev/env.
name: fovea
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - gxx=16
  - meson=1.12
  - ninja=1.13
  - pkg-config=0.29
  - ccache=4
  # Media. Before 1.28.3, copying a buffer drops its detections.
  - gstreamer=1.28.3
  - gst-plugins-base=1.28.3
  - gst-plugins-good=1.28.3
  - gst-plugins-bad=1.28.3
  - ffmpeg=8.1 # conda-forge's OpenCV and gst-libav are built for it, and OpenCV for this libopenvino
  - expat=2
  - zlib=1
  # These pin an older GStreamer or need packages that Fovea does not use, so
  # `./dev` adds them afterwards without their dependencies.
  # no-deps: gst-libav=1.28.1 gst-plugins-ugly=1.28.1 scikit-video=1.1.11
  # Libraries
  - libopenvino=2026.2.1
  - onnxruntime-cpp=1.24=*cpu
  - libopencv=5.0
  - libopenblas=*=openmp* # OpenCV loads it, and the pthreads build spins for 0.1 s at every start
  - libhwy=1.4
  - yaml-cpp=0.8
  - nlohmann_json=3.12
  - fmt=12
  - cli11=2.7
  - libarchive=3.8
  - libsoup=3
  - prometheus-cpp=1.3
  - libcurl=8
  - openssl=3
  - simdjson=4
  - pugixml=1.15
  - libpng=1.6
  - libprotobuf=7
  - cppzmq=4.11
  - mosquitto=2.0
  - pango=1
  - font-ttf-noto-cjk=2 # for labels on video
  # Tests and lint
  - gtest=1.18
  - curl=8
  - mediamtx=1.17
  - etcd=3.4
  - kubernetes-client=1.34
  - kubernetes-helm=4
  - kubernetes-server=1.34
  - jsonschema=4
  - pyyaml=6
  - prometheus_client=0
  - psutil=7
  - pyzmq=27
  - python=3.14
  - numpy=2
  - py-opencv=5.0
  - pytest=9
  - clang-tools=22
  - clang-22 # its built-in headers, for clang-tidy
  - shellcheck=0.11
  - pip
  - pip:
      - openvino==2026.2.1 # the C++ headers; must equal libopenvino's version
      - nanobind==3.1.*
      - mypy==2.5.*
      - ruff==0.17.*
      - onnx==1.24.*
      - playwright==1.66.* # drives the system's Chromium
      # The references that results are checked against
      - onnxruntime==1.32.*
      - ai-edge-litert==2.5.*
      - pycocotools==2.0.11
      - supervision==0.34.* # results convert to its type
