# Passes one of git's requests on to the user's own credential helpers, and keeps the token from them.
# The argument is get, store or erase, and the request is on standard input.
relay() {
    # The user may export these names, and then the helpers would inherit the values.
    unset token request
    token=$TRIBUNAL_GIT_TOKEN
    unset TRIBUNAL_GIT_TOKEN
    # Without Tribunal's settings, git finds the user's helpers again.
    export GIT_CONFIG_PARAMETERS="$TRIBUNAL_USER_GIT_CONFIG"
    request=$(cat)
    case $request in
        *"password=$token"*) return ;;
    esac
    case $1 in
        # If no helper answers, nobody is prompted here, so that the token can be tried next.
        get) printf '%s\n' "$request" | GIT_ASKPASS= git credential fill 2>/dev/null ;;
        store) printf '%s\n' "$request" | git credential approve ;;
        erase) printf '%s\n' "$request" | git credential reject ;;
    esac
}
