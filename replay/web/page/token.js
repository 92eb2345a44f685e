// Keeps the token. It is not a cookie, which every other port of this host would be sent too.

/**
 * A token that was typed may be valid for years, so it is kept for this tab only.
 * @param {string} token
 */
export function useTypedToken(token) {
  sessionStorage.setItem("token", token);
}

/**
 * Takes the token out of the address, where it would be copied with a link, and says whether there was one.
 * Such a token ends with the berth ui that printed it, so it is kept for other tabs too.
 */
export function takeTokenFromLink() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem("token", token);
  sessionStorage.removeItem("token");
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

export function currentToken() {
  return sessionStorage.getItem("token") ?? localStorage.getItem("token");
}
