package serve

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/services/api"
)

func TestBadBucketFlagsAreNamed(t *testing.T) {
	t.Setenv(s3KeyIDEnv, "")
	t.Setenv(s3SecretKeyEnv, "")
	const login = " --s3-access-key-id-file=id --s3-secret-access-key-file=key"
	for args, want := range map[string]string{
		"--staging=s3://b/a --published=s3://b/ab/" + login:             "<nil>",
		"--staging=s3://b/a --published=s3://b" + login:                 "lie apart",
		"--staging=/srv/a/ --published=/srv/a":                          "lie apart",
		"--staging=s3://b":                                              s3SecretKeyEnv,
		"--staging=s3://b --s3-instance-role":                           "<nil>",
		"--staging=s3://b --s3-instance-role" + login:                   "not both",
		"--staging=s3://" + login:                                       "--staging must be",
		"--staging=s3://id:key@b" + login:                               "--staging must be",
		"--published=gs://b":                                            "--published must be",
		"--staging=s3://b --s3-endpoint=s3.example" + login:             "--s3-endpoint",
		"--staging=s3://b --s3-endpoint=https://i:k@s3.example" + login: "without a login",
		"--s3-endpoint=https://s3.example":                              "neither --staging nor --published",
		"--artifact-ttl=-1s":                                            "--artifact-ttl",
	} {
		var settings APISettings
		if err := errors.Join(settings.Flags().Parse(strings.Fields(args)), settings.Check()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", args, err, want)
		}
	}
}

func TestALinkDoesNotHideThatStagingIsPublished(t *testing.T) {
	data := t.TempDir()
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(data, link); err != nil {
		t.Fatal(err)
	}
	var settings APISettings
	if err := settings.Flags().Parse([]string{"--published=" + link}); err != nil {
		t.Fatal(err)
	}
	if err := settings.artifacts.fill(new(api.Config), data, 0); !errors.Is(err, errOverlap) {
		t.Errorf("got %v", err)
	}
}
