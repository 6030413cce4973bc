package api

import "context"

func (p *parts) addVolumes(context.Context) error { return nil }
