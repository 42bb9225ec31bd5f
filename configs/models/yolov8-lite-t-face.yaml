# YOLOv8-lite-t for faces with five points. AGPL-3.0.
sha256: caa9eb121eee8fbf25a5985d3cee4e314df5a08feb4bb8c224fecdeb4afd9b86
input: {pad: 0}
