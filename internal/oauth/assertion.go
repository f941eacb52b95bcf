package oauth

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/kunna-agent/kunna-agent/internal/textfile"
)

// signAssertion returns a JWT by which a client proves itself to an issuer (RFC 7523). The key decides the algorithm.
func signAssertion(keyFile, client, issuer string) (string, error) {
	text, err := textfile.Read(keyFile)
	if err != nil {
		return "", fmt.Errorf("oauth.private_key_file: %w", err)
	}
	now := time.Now()
	claims := jwt.MapClaims{"iss": client, "sub": client, "aud": issuer, "jti": rand.Text(), "iat": now.Unix(), "exp": now.Add(5 * time.Minute).Unix()}
	if key, err := jwt.ParseECPrivateKeyFromPEM([]byte(text)); err == nil {
		for _, method := range []*jwt.SigningMethodECDSA{jwt.SigningMethodES256, jwt.SigningMethodES384, jwt.SigningMethodES512} {
			if method.CurveBits == key.Params().BitSize {
				return jwt.NewWithClaims(method, claims).SignedString(key)
			}
		}
	}
	if key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(text)); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
	}
	if key, err := jwt.ParseEdPrivateKeyFromPEM([]byte(text)); err == nil {
		return jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(key)
	}
	return "", fmt.Errorf("%s is not an unencrypted EC, RSA or Ed25519 private key in PEM", keyFile)
}
