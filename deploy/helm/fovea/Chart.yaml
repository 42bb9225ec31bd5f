apiVersion: v2
name: fovea
description: Splits the cameras of a Fovea deployment among workers, with one viewer for all
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
