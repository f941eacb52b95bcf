package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/spf13/cobra"

	"github.com/kunna-agent/kunna-agent/internal/config"
	"github.com/kunna-agent/kunna-agent/internal/fault"
	"github.com/kunna-agent/kunna-agent/internal/oauth"
	"github.com/kunna-agent/kunna-agent/internal/render"
	"github.com/kunna-agent/kunna-agent/internal/servers"
	"github.com/kunna-agent/kunna-agent/internal/suggest"
)

func (a *app) loginCommands() []*cobra.Command {
	var scopes []string
	user := &terminalLogin{app: a, agreed: true}
	login := &cobra.Command{
		Use: "login SERVER", Short: "Log in to a server with OAuth", Args: cobra.ExactArgs(1),
		Long: "Log in to a server with OAuth. SERVER is a name from your config, or a URL.",
		RunE: func(command *cobra.Command, args []string) error {
			return a.login(command.Context(), args[0], strings.Fields(strings.Join(scopes, " ")), user)
		},
	}
	login.Flags().StringArrayVar(&scopes, "scope", nil, "ask for `SCOPE`, in place of those that the server suggests (repeatable)")
	login.Flags().BoolVar(&user.noBrowser, "no-browser", false, "print the login page's address, and open nothing")
	logout := &cobra.Command{
		Use: "logout SERVER", Short: "Revoke and delete a server's saved login", Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return a.logout(command.Context(), args[0]) },
	}
	for _, command := range []*cobra.Command{login, logout} {
		a.flags.addServerFlags(command.Flags())
		a.flags.addJSONFlag(command.Flags())
	}
	return []*cobra.Command{login, logout}
}

// authorizer gives a server its saved login, and asks for a new one if there is a terminal.
func (a *app) authorizer(server config.Server, pause func() func()) auth.OAuthHandler {
	options := a.oauthOptions(server)
	if a.attend().Console.Interactive {
		options.User = &terminalLogin{app: a, pause: pause}
	}
	return oauth.New(server, options)
}

// oauthOptions has errors name a login command that works as it stands: a name alone does only for the user's own config.
func (a *app) oauthOptions(server config.Server) oauth.Options {
	options := oauth.Options{Store: a.store, LoginArguments: []string{server.Name}}
	if slices.ContainsFunc(a.flags.servers, func(spec string) bool { return strings.HasSuffix(strings.TrimSpace(spec), server.URL) }) {
		options.LoginArguments[0] = server.URL
	} else if len(a.flags.configs) > 0 {
		for _, path := range a.flags.configs {
			options.LoginArguments = append(options.LoginArguments, "--config", path)
		}
	} else if user, _ := config.Load(a.Env.UserFile(), a.Env); server.OAuth.ClientID == "" && !slices.ContainsFunc(user.Servers, func(s config.Server) bool { return s.Name == server.Name }) {
		options.LoginArguments[0] = server.URL
	}
	return options
}

// loginTarget finds the server that a name or a URL means. A URL takes its entry's settings if it has one.
func (a *app) loginTarget(ctx context.Context, target string) (config.Server, error) {
	l, err := a.readLayers()
	if err != nil {
		return config.Server{}, err
	}
	meant := func(s config.Server) bool { return s.Name == target || (s.URL != "" && s.URL == target) }
	known := config.MergeServers(l.over(config.Settings{}).Servers, l.user.Servers)
	isURL := strings.Contains(target, "://")
	if !isURL && !slices.ContainsFunc(known, meant) {
		known = config.MergeServers(known, a.projectServers(ctx))
	}
	at := slices.IndexFunc(known, meant)
	switch {
	case at < 0 && isURL:
		a.flags.servers = append(a.flags.servers, target)
		a.secrets.AddURL(target)
		headers, _ := config.ParseHeaders(a.flags.headers) // readLayers has checked them.
		server, err := config.ParseServer(target, headers, nil, a.Env)
		if err == nil && server.URL == "" {
			err = fault.Usage.Errorf("give a server's name or its URL, not a command")
		}
		return server, err
	case at < 0:
		var names []string
		for _, server := range known {
			names = append(names, server.Name)
		}
		return config.Server{}, fault.Usage.Errorf("no server is named %q%s; give its URL, or its file with --config", target, suggest.Hint(target, names))
	case known[at].Problem != "":
		return config.Server{}, fault.Usage.Errorf("%s", known[at].Problem)
	case known[at].URL == "":
		return config.Server{}, fault.Usage.Errorf("%s is a local command, and only a server with a URL has a login; give it its keys under env", target)
	}
	return known[at], nil
}

func (a *app) login(ctx context.Context, target string, scopes []string, user *terminalLogin) error {
	server, err := a.loginTarget(ctx, target)
	if err != nil {
		return err
	}
	if server.HasAuthorization() {
		return fault.Usage.Errorf("%s has an Authorization header, which is used in place of a login; remove it first", server.Name)
	}
	server.OAuth.Scopes = slices.Concat(server.OAuth.Scopes, scopes)
	options := a.oauthOptions(server)
	options.User, options.Afresh = user, true
	handler := oauth.New(server, options)
	poolOptions, err := a.poolOptions(a.flags.settings)
	if err != nil {
		return err
	}
	poolOptions.Authorizer = func(_ config.Server, pause func() func()) auth.OAuthHandler {
		user.pause = pause
		return handler
	}
	pool := servers.NewPool(poolOptions)
	a.onExit(pool.Close)
	// Connecting draws the server's challenge, and then proves that the token works.
	if pool.Connect(ctx, []config.Server{server}); ctx.Err() != nil || user.left.Load() {
		return context.Canceled
	} else if err := pool.Failure(); err != nil {
		return err
	}
	login, err := handler.Login(ctx)
	switch {
	case ctx.Err() != nil || user.left.Load():
		return context.Canceled
	case errors.Is(err, oauth.ErrNoLogin):
		return fault.FellShort.Errorf("server %s: %w", server.Name, err)
	case err != nil:
		return fault.Unreachable.Errorf("server %s: %w", server.Name, err)
	case a.flags.json:
		return a.writeJSON(struct {
			OK     bool     `json:"ok"`
			Server string   `json:"server"`
			Issuer string   `json:"issuer"`
			Scopes []string `json:"scopes"`
		}{true, server.Name, login.Issuer, append([]string{}, login.Scopes...)})
	case server.OAuth.Unattended():
		a.stdout.Linef(render.Plain, "%s accepts the credentials of %s. They need no login, so nothing was saved.", login.Issuer, server.Name)
	default:
		a.stdout.Linef(render.Plain, "Logged in to %s through %s.", server.Name, login.Issuer)
	}
	return nil
}

func (a *app) logout(ctx context.Context, target string) error {
	server, err := a.loginTarget(ctx, target)
	if err != nil {
		return err
	}
	deleted, err := oauth.New(server, a.oauthOptions(server)).Logout(ctx, func(issuer string, cause error) {
		a.stderr.Warnf("the login is deleted here, but %s did not revoke it: %v", issuer, cause)
	})
	switch {
	case err != nil:
		return err
	case a.flags.json:
		return a.writeJSON(struct {
			OK      bool   `json:"ok"`
			Server  string `json:"server"`
			Deleted int    `json:"deleted"`
		}{true, server.Name, deleted})
	case deleted == 0:
		a.stdout.Linef(render.Plain, "There is no saved login for %s.", server.Name)
	default:
		a.stdout.Linef(render.Plain, "Logged out of %s.", server.Name)
	}
	return nil
}
