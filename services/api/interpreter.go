package api

import "context"

func (p *parts) addInterpreter(context.Context) error { return nil }
