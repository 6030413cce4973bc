package artifacts

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/s3test"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestPromotionInS3(t *testing.T) {
	t.Parallel()
	server, ctx := s3test.Start(t), t.Context()
	s := stack.Prepare(t, "--staging=s3://"+s3test.Bucket+"/staging", "--published=s3://"+s3test.Bucket+"/out/", "--s3-endpoint="+server.Endpoint)
	s.Env = []string{"GLOVEBOX_S3_ACCESS_KEY_ID=" + server.AccessKeyID, "GLOVEBOX_S3_SECRET_ACCESS_KEY=" + server.SecretAccessKey}
	stack.Check(t, s.Launch())
	admin := operator(s)
	for _, name := range []string{"hostagent", "egress", "gate", "scheduler"} {
		if env := stack.Must(os.ReadFile(fmt.Sprintf("/proc/%d/environ", s.PID(t, name))))(t); strings.Contains(string(env), server.SecretAccessKey) {
			t.Errorf("%s has the key to S3", name)
		}
	}

	// Each takes two parts.
	content := strings.Repeat("y\n", 9<<19)
	run := stack.Must(admin.Run(ctx, process, bash("yes | head -c 9M | tee altered >kept")))(t)
	admin.holds(t, run.Artifacts, map[string]string{"altered": content, "kept": content})
	altered, kept := run.Artifacts[0], run.Artifacts[1]
	stack.Equal(t, "published objects", len(server.Keys(t, "out/")), 0)

	stack.Must(server.Client.PutObject(ctx, &s3.PutObjectInput{
		Bucket: new(s3test.Bucket), Key: new("staging/default/" + altered.Id), Body: strings.NewReader("n" + content[1:]),
	}))(t)
	if _, err := admin.promote(t, altered.Id); connect.CodeOf(err) != connect.CodeFailedPrecondition { // If the watcher was first.
		stack.Refused(t, err, connect.CodeDataLoss, "changed")
	}
	admin.awaitState(t, altered.Id, "rejected")

	// An approval also counts if the API that asked for it is gone.
	runner := admin.newKey(t, "runner")
	later := runner.stage(t, "later")
	approval := runner.ask(t, later.Id)
	s.Kill(t, "api")
	stack.Eventually(t, func() error { return stack.ErrOf(admin.Approvals.Approve(ctx, &v1.ApproveRequest{Id: approval})) })
	later = admin.awaitState(t, later.Id, "promoted")

	kept = stack.Must(admin.promote(t, kept.Id))(t)
	stack.Equal(t, "the published bucket", fmt.Sprint(server.Keys(t, "out/")), fmt.Sprint([]string{"out/" + kept.PublishedAs, "out/" + later.PublishedAs}))
	object := stack.Must(server.Client.GetObject(ctx, &s3.GetObjectInput{Bucket: new(s3test.Bucket), Key: new("out/" + kept.PublishedAs)}))(t)
	defer object.Body.Close()
	stack.Equal(t, "the published hash", hashOf(string(stack.Must(io.ReadAll(object.Body))(t))), kept.Sha256)
	stack.Eventually(t, func() error {
		if keys := server.Keys(t, "staging/"); len(keys) > 0 {
			return fmt.Errorf("%v is still staged", keys)
		}
		return nil
	})
}
