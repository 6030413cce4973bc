package api

import "context"

func (p *parts) addPorts(context.Context) error { return nil }
