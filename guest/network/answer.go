package network

import (
	"strings"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/glovebox-dev/glovebox/internal/uplink"
)

// answer replies to a DNS query, or returns nil for something else. Every name
// has one IPv4 address and no other record. running is asked before one is given out.
func (b *book) answer(query []byte, running func() bool) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	question, err := parser.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	give := func(address [4]byte) {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: 60},
			Body:   &dnsmessage.AResource{A: address},
		}}
	}
	switch name := strings.ToLower(strings.TrimSuffix(question.Name.String(), ".")); {
	case header.OpCode != 0 || question.Class != dnsmessage.ClassINET:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case !uplink.ValidName(name) || strings.HasSuffix(name, ".arpa") || strings.HasSuffix(name, ".invalid"):
		reply.RCode = dnsmessage.RCodeNameError
	case question.Type != dnsmessage.TypeA:
	case name == "localhost" || strings.HasSuffix(name, ".localhost"):
		give([4]byte{127, 0, 0, 1})
	case running():
		give(b.addressOf(name))
	default:
		reply.RCode = dnsmessage.RCodeServerFailure
	}
	packed, _ := reply.Pack()
	return packed
}
