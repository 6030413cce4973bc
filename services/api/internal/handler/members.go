package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Members is glovebox.v1.MemberService.
type Members struct{ Accounts *accounts.Service }

func (h Members) ListMembers(ctx context.Context, req *v1.ListMembersRequest) (*v1.ListMembersResponse, error) {
	members, next, err := h.Accounts.ListMembers(ctx, auth.From(ctx), req)
	return &v1.ListMembersResponse{Items: each(members, memberMessage), NextPageToken: next}, err
}

func (h Members) BlockMember(ctx context.Context, req *v1.BlockMemberRequest) (*v1.Member, error) {
	return reply(memberMessage)(h.Accounts.BlockMember(ctx, auth.From(ctx), req.Id))
}

func (h Members) UnblockMember(ctx context.Context, req *v1.UnblockMemberRequest) (*v1.Member, error) {
	return reply(memberMessage)(h.Accounts.UnblockMember(ctx, auth.From(ctx), req.Id))
}

func (h Members) PutGroup(ctx context.Context, req *v1.PutGroupRequest) (*v1.Group, error) {
	return reply(groupMessage)(h.Accounts.PutGroup(ctx, auth.From(ctx), req))
}

func (h Members) ListGroups(ctx context.Context, req *v1.ListGroupsRequest) (*v1.ListGroupsResponse, error) {
	groups, err := h.Accounts.ListGroups(ctx, auth.From(ctx), req.Tenant)
	return &v1.ListGroupsResponse{Items: each(groups, groupMessage)}, err
}

func (h Members) DeleteGroup(ctx context.Context, req *v1.DeleteGroupRequest) (*v1.DeleteGroupResponse, error) {
	return &v1.DeleteGroupResponse{}, h.Accounts.DeleteGroup(ctx, auth.From(ctx), req)
}

func memberMessage(member db.Member) *v1.Member {
	return &v1.Member{
		Id: member.ID, Owner: member.Owner, Name: member.Name, Role: member.Role, KeyId: member.KeyID, Groups: member.Groups,
		SignedInAt: timestamp(&member.SignedInAt), BlockedAt: timestamp(member.BlockedAt),
	}
}

func groupMessage(group db.MemberGroup) *v1.Group {
	return &v1.Group{Name: group.Name, Role: group.Role, Cleared: group.Cleared, UpdatedAt: timestamp(&group.UpdatedAt)}
}
