# The environment of the tools that need PyTorch. It is made only when one of them is first used.
name: fovea-tools
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13.*=cpu_generic*  # OpenBLAS: neither CUDA nor MKL
  - torchvision=0.28.*=cpu*
  - transformers=5.17
  - huggingface_hub=1.32
  - timm=1.0  # the backbone of DETR and its relatives
  - numpy=2.5
  - pip
  - pip:
      - onnx==1.24.*
      - openvino==2026.2.*  # checks each export; the version that Fovea runs models with
