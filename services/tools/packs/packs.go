// Package packs holds the built-in packs, as FAMILY/NAME/pack.yaml.
package packs

import "embed"

// FS has a folder for each family.
//
//go:embed */*
var FS embed.FS
