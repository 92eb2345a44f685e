package archive

import (
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// It only chooses, and asks none of them for credentials.
func TestOnlyTheEnvironmentSelectsACredentialService(t *testing.T) {
	for _, c := range []struct {
		variable, value string
		remote          bool
	}{
		{variable: "AWS_REGION", value: "eu-west-1"},
		{variable: "AWS_ACCESS_KEY_ID", value: "id"},
		{variable: "AWS_PROFILE", value: "audit"},
		{variable: "AWS_EC2_METADATA_DISABLED", value: "true"},
		{variable: "AWS_EC2_METADATA_DISABLED", value: "false", remote: true},
		{variable: "AWS_WEB_IDENTITY_TOKEN_FILE", value: "token", remote: true},
		{variable: "AWS_CONTAINER_CREDENTIALS_FULL_URI", value: "http://127.0.0.1:1", remote: true},
	} {
		provider := credentialsFor(func(name string) string { return map[string]string{c.variable: c.value}[name] })
		if _, remote := provider.(*credentials.IAM); remote != c.remote {
			t.Errorf("%s=%s gives a %T", c.variable, c.value, provider)
		}
	}
}
