package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const loginVersion = 1

// A Login is what one issuer has granted for one resource.
type Login struct {
	Version  int    `json:"version"`
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`
	// Servers are the addresses that named this issuer and resource. Only they are sent the token.
	Servers       []string    `json:"servers"`
	TokenURL      string      `json:"token_url"`
	RevocationURL string      `json:"revocation_url,omitempty"`
	Client        OAuthClient `json:"client"`
	// Scopes are those that were asked for.
	Scopes       []string  `json:"scopes,omitempty"`
	AccessToken  string    `json:"access_token,omitempty"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	Issued       time.Time `json:"issued"`
	// RenewAt is a little before the access token lapses, and zero if that is unknown.
	RenewAt time.Time `json:"renew_at,omitzero"`
}

// An OAuthClient is how the program identifies itself to an issuer.
type OAuthClient struct {
	ID string `json:"id"`
	// Method is a token_endpoint_auth_method.
	Method string `json:"method"`
	// The rest is set only for a client that the program registered itself.
	RedirectURL   string    `json:"redirect_url,omitempty"`
	Secret        string    `json:"secret,omitempty"`
	SecretExpires time.Time `json:"secret_expires,omitzero"`
}

func (s Store) loginPath(issuer, resource string) string {
	return filepath.Join(s.Dir, "logins", digest(issuer + "\n" + resource)[:32]+".json")
}

// readLogin takes a missing or damaged file for no login, since logging in again replaces it.
func (s Store) readLogin(path string) (Login, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Login{}, nil
	} else if err != nil {
		return Login{}, err
	}
	var login Login
	damaged := json.Unmarshal(data, &login) != nil
	if login.Version > loginVersion {
		return Login{}, fmt.Errorf("%s has version %d, and this program reads up to %d; upgrade it, or delete that file", path, login.Version, loginVersion)
	}
	if damaged {
		login = Login{}
	}
	for _, value := range []string{login.AccessToken, login.RefreshToken, login.Client.Secret} {
		s.Secrets.Add(value)
	}
	return login, nil
}

// Logins returns the logins of the server at an address, newest first. The error is about files
// that could not be read, which may be any server's.
func (s Store) Logins(server string) (found []Login, err error) {
	folder := filepath.Join(s.Dir, "logins")
	entries, _ := os.ReadDir(folder) // Without the folder there are none.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		login, unread := s.readLogin(filepath.Join(folder, entry.Name()))
		if err = errors.Join(err, unread); slices.Contains(login.Servers, server) {
			found = append(found, login)
		}
	}
	slices.SortFunc(found, func(a, b Login) int { return b.Issued.Compare(a.Issued) })
	return found, err
}

// UpdateLogin lets change alter a login while no other process can, so that a refresh token is
// spent once. What it leaves is saved even if it fails, and a login without servers is deleted.
func (s Store) UpdateLogin(ctx context.Context, issuer, resource string, change func(*Login) error) (Login, error) {
	path := s.loginPath(issuer, resource)
	if err := os.MkdirAll(filepath.Dir(path), privateDir); err != nil {
		return Login{}, fmt.Errorf("cannot keep the login: %w", err)
	}
	// The file itself is replaced, which would leave a lock on it behind.
	lock := flock.New(path+".lock", flock.SetPermissions(privateFile))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Login{}, fmt.Errorf("cannot lock %s: %w", path, err)
	}
	before, err := s.readLogin(path)
	if err != nil {
		return Login{}, err
	}
	login := before
	login.Servers = slices.Clone(before.Servers)
	failure := change(&login)
	switch {
	case reflect.DeepEqual(login, before):
	case len(login.Servers) == 0:
		err = os.Remove(path)
	default:
		login.Version, login.Issuer, login.Resource = loginVersion, issuer, resource
		var data []byte
		if data, err = json.Marshal(login); err == nil {
			err = replaceFile(path, data)
		}
	}
	return login, errors.Join(failure, err)
}
