# Serves one connection. The request is a line with the sandbox's token and a line with a script in base64. The reply is
# the script's output, followed by a line with its exit status.
read -r token
[ "$token" = "$(cat /etc/guest/token)" ] || exit
read -r script
sh -ec "$(echo "$script" | base64 -d)" 2>&1 </dev/null
printf '\n%s' "$?"
