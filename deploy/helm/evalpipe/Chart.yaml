apiVersion: v2
name: evalpipe
description: An evaluation pipeline for language models and agents
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
