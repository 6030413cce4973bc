package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
)

const (
	// unanswered is the decision of an approver who makes none.
	unanswered history.Kind = ""
	// shortWait is how long a write waits for such an approver.
	shortWait = 300 * time.Millisecond
)

const chargePack = `
name: shop.charge
version: 1.0.0
family: shop
description: Makes a charge.
risk: billing
input: {type: object, properties: {token: {type: string}}, required: [token], additionalProperties: false}
output: {type: object, properties: {reply: {type: string}}}
http:
  method: POST
  url: "https://` + shop + `/charges/${arg:token}"
  headers: {Authorization: "Bearer ${vault:shop}"}
  json: {amount: 5}
  reply: {pick: {reply: /body}}
`

// nextDecision deals from a shuffled deck, so that no write waits long for an approved one.
func (c *client) nextDecision() (decision history.Kind) {
	if len(c.deck) == 0 {
		c.deck = append(slices.Repeat([]history.Kind{history.Approve}, 8), history.Deny, unanswered)
		c.random.Shuffle(len(c.deck), func(i, j int) { c.deck[i], c.deck[j] = c.deck[j], c.deck[i] })
	}
	decision, c.deck = c.deck[0], c.deck[1:]
	return decision
}

// risky asks for a write beside its approver, and then often asks again, whatever came of it.
func (c *client) risky(ctx context.Context, op *history.Op, logins []login, send func(wait time.Duration) attempt) {
	decision, wait, attempts := c.nextDecision(), mostPatience, fewTimes
	var approving sync.WaitGroup
	defer approving.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if decision == unanswered {
		wait, attempts = shortWait, 1
	} else {
		approver, token := &client{tenant: c.tenant, record: c.record, slowness: c.slowness, random: rand.New(rand.NewPCG(c.random.Uint64(), 0))}, op.Token
		approving.Go(func() { approver.decide(ctx, decision, token) })
	}
	c.ask(ctx, op, logins, attempts, send(wait))
	if c.oneIn(3) {
		c.ask(ctx, op, logins, 1, send(wait))
	}
}

// decide decides every approval that a write asks for until ctx ends, so that a second one would let it out again.
func (c *client) decide(ctx context.Context, decision history.Kind, token string) {
	for ; ctx.Err() == nil; c.pause(ctx, 150*time.Millisecond) {
		listing, cancel := context.WithTimeout(ctx, c.patience())
		pending, _ := c.pick(c.tenant.approver).Approvals.ListApprovals(listing, &v1.ListApprovalsRequest{State: "pending"})
		cancel()
		for _, approval := range pending.GetItems() {
			if !strings.HasSuffix(approval.Request.GetUrl()+approval.Call.GetEffect(), "/"+token) {
				continue
			}
			op := &history.Op{Kind: decision, Token: token, Approval: approval.Id}
			c.ask(ctx, op, c.tenant.approver, 1, func(ctx context.Context, via login, _ *history.Op) (err error) {
				if decision == history.Approve {
					_, err = via.Approvals.Approve(ctx, &v1.ApproveRequest{Id: approval.Id})
				} else {
					_, err = via.Approvals.Deny(ctx, &v1.DenyRequest{Id: approval.Id})
				}
				return err
			})
		}
	}
}

// write has curl make a charge. The gate knows it by its key, or else by its bytes.
func (c *client) write(ctx context.Context, b *box) {
	op, header := b.op(history.Write, c.newToken()), ""
	if c.oneIn(2) {
		header = "-H Idempotency-Key:" + op.Token
	}
	c.risky(ctx, op, c.tenant.runner, func(wait time.Duration) attempt {
		return func(ctx context.Context, via login, op *history.Op) error {
			script := fmt.Sprintf("exec curl -s -m %.1f -w '|%%{http_code}' %s -d amount=5 https://%s/charges/%s", wait.Seconds(), header, shop, op.Token)
			if err := execute(ctx, via, op, &v1.CreateRunRequest{SandboxId: b.id}, script); err != nil {
				return err
			}
			body, status, _ := strings.Cut(op.Output, "|")
			switch op.Output = ""; status {
			case "200":
				op.Output = body
				return nil
			case "403", "409", "429":
				return verdict{history.Refused, status, body, true}
			}
			return verdict{history.Unknown, status, body, false}
		}
	})
	c.limited = c.limited || op.MetWriteLimit()
}

// connector has the tool layer make a charge. Tasks change before they reach their limit of writes.
func (c *client) connector(ctx context.Context) {
	op, task := &history.Op{Kind: history.Connector, Token: c.newToken()}, fmt.Sprint(c.name, "-", c.made/50)
	c.risky(ctx, op, c.tenant.agent, func(wait time.Duration) attempt {
		return callPack(&toolsv1.CallPackRequest{Name: "shop.charge", Task: task, Wait: durationpb.New(wait), ArgumentsJson: fmt.Sprintf(`{"token": %q}`, op.Token)}, "reply")
	})
}

func (c *client) shell(ctx context.Context) {
	op := &history.Op{Kind: history.Shell, Token: c.newToken()}
	c.ask(ctx, op, c.tenant.agent, fewTimes, callPack(&toolsv1.CallPackRequest{Name: "shell.run", ArgumentsJson: fmt.Sprintf(`{"command": "echo %s"}`, op.Token)}, "stdout"))
}

// callPack notes one field of the call's output.
func callPack(request *toolsv1.CallPackRequest, field string) attempt {
	return func(ctx context.Context, via login, op *history.Op) error {
		result, err := via.tools.Packs.CallPack(ctx, request)
		if err != nil {
			return err
		}
		output, code := result.Output.GetFields(), result.Error.GetCode()
		op.Call, op.Output = result.Id, strings.TrimSpace(output[field].GetStringValue())
		switch ending := output["ending"].GetStringValue(); {
		case code == "denied", code == "limit":
			return verdict{history.Refused, code, result.Error.Message, true}
		case code != "":
			return verdict{history.Unknown, code, result.Error.Message, false}
		case ending != "" && ending != "exited":
			return verdict{history.Unknown, ending, output["message"].GetStringValue(), true}
		}
		return nil
	}
}
