package forge

// KindWithoutAsking returns the kind of a repository's forge as far as the user's
// settings or the server's name tell, or else "". It makes no request.
func KindWithoutAsking(remoteURL, configuredKind, configuredURL string) string {
	if configuredKind != "" {
		return configuredKind
	}
	found, err := locate(remoteURL, configuredURL)
	if err != nil {
		return ""
	}
	return kindByName(found)
}
