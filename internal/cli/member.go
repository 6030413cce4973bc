package cli

import (
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type (
	member      = gloveboxv1.Member
	memberGroup = gloveboxv1.Group
)

var groupRoles = []string{"admin", "runner", "approver", "auditor"}

var memberView = view[*member]{columns: []column[*member]{
	{"ID", (*member).GetId},
	{"Owner", (*member).GetOwner},
	{"Role", (*member).GetRole},
	{"Groups", func(m *member) string { return strings.Join(m.GetGroups(), ",") }},
	{"Key", (*member).GetKeyId},
	{"Seen", func(m *member) string { return formatTime(m.GetSignedInAt()) }},
	{"Blocked", func(m *member) string { return formatTime(m.GetBlockedAt()) }},
	{"Name", (*member).GetName},
}}

var memberGroupView = view[*memberGroup]{columns: []column[*memberGroup]{
	{"Name", (*memberGroup).GetName},
	{"Role", (*memberGroup).GetRole},
	{"Cleared", func(g *memberGroup) string { return strings.Join(g.GetCleared(), ",") }},
	{"Updated", func(g *memberGroup) string { return formatTime(g.GetUpdatedAt()) }},
}}

func memberCommand() *cobra.Command {
	list := leaf("list", "List those who have signed in, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return memberView.printList(cmd, client.ListMembers(cmd.Context()))
	})
	id := []operand{{name: "ID", complete: memberIDs}}
	block := leaf("block", "Sign a member out of the tenant, and keep them out", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		blocked, err := client.Members.BlockMember(cmd.Context(), &gloveboxv1.BlockMemberRequest{Id: args[0]})
		if err != nil {
			return err
		}
		if left := liveKeysOf(cmd, client, blocked.GetOwner()); left != nil && !wantsJSON(cmd) {
			defer warn(cmd, "these keys of theirs work until you revoke them: %s", strings.Join(left, " "))
		}
		return printBrief(cmd, blocked, blocked.GetId())
	})
	unblock := leaf("unblock", "Let a member sign in again", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		unblocked, err := client.Members.UnblockMember(cmd.Context(), &gloveboxv1.UnblockMemberRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, unblocked, unblocked.GetId())
	})
	return group("member", "Manage who signs in to the console by OpenID Connect", list, block, unblock, memberGroupCommand())
}

// liveKeysOf is for advice, so it returns what it found before an error.
func liveKeysOf(cmd *cobra.Command, client *glovebox.Client, owner string) (ids []string) {
	for key, err := range client.ListKeys(cmd.Context(), "") {
		if err == nil && key.GetOwner() == owner && key.GetRevokedAt() == nil {
			ids = append(ids, key.GetId())
		}
	}
	return ids
}

func memberGroupCommand() *cobra.Command {
	name := []operand{{name: "NAME", complete: groupNames}}
	request := &gloveboxv1.PutGroupRequest{}
	put := leaf("put", "Give one of the provider's groups a role", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if request.Name = args[0]; request.GetRole() == "" {
			return usagef("--role is missing; it is %s", either(groupRoles))
		}
		for i, label := range request.GetCleared() {
			request.Cleared[i] = strings.ToLower(label)
		}
		stored, err := client.Members.PutGroup(cmd.Context(), request)
		if err != nil {
			return err
		}
		return printBrief(cmd, stored, escape(stored.GetName()))
	})
	put.Example = "  glovebox member group put security --role approver --cleared pii"
	choiceFlag(put, &request.Role, "role", "what its members may do: "+either(groupRoles), groupRoles)
	put.Flags().StringSliceVar(&request.Cleared, "cleared", nil, "let them read the output of tasks with this `LABEL`, or '*' for all (repeatable)")
	completeFlag(put, "cleared", oneOf("pii", "confidential"))
	list := leaf("list", "List the groups that have a role", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		groups, err := client.Members.ListGroups(cmd.Context(), &gloveboxv1.ListGroupsRequest{Tenant: request.GetTenant()})
		if err != nil {
			return err
		}
		return memberGroupView.printItems(cmd, groups.GetItems())
	})
	remove := leaf("delete", "Take a group's role away, also from those who are signed in", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Members.DeleteGroup(cmd.Context(), &gloveboxv1.DeleteGroupRequest{Name: args[0], Tenant: request.GetTenant()})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, escape(args[0]))
	})
	for _, cmd := range []*cobra.Command{put, list, remove} {
		tenantFlag(cmd, &request.Tenant)
	}
	return group("group", "Map the provider's groups to roles", put, list, remove)
}
