package oauth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/golang-jwt/jwt/v5"
)

func TestTheKeyDecidesTheAlgorithm(t *testing.T) {
	t.Parallel()
	ec, ecErr := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	rs, rsErr := rsa.GenerateKey(rand.Reader, 2048)
	_, ed, edErr := ed25519.GenerateKey(rand.Reader)
	if err := errors.Join(ecErr, rsErr, edErr); err != nil {
		t.Fatal(err)
	}
	for algorithm, key := range map[string]crypto.Signer{"ES384": ec, "RS256": rs, "EdDSA": ed} {
		path := filepath.Join(t.TempDir(), "key.pem")
		der, err := x509.MarshalPKCS8PrivateKey(key)
		if err = errors.Join(err, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600)); err != nil {
			t.Fatal(err)
		}
		signed, err := signAssertion(path, "client", "issuer")
		if err == nil {
			_, err = jwt.Parse(signed, func(*jwt.Token) (any, error) { return key.Public(), nil },
				jwt.WithValidMethods([]string{algorithm}), jwt.WithAudience("issuer"), jwt.WithSubject("client"), jwt.WithExpirationRequired())
		}
		if err != nil {
			t.Errorf("%s: %v", algorithm, err)
		}
	}
}
