# What the official image's entry script does with the variables that we set.
set -eu
as_postgres="setpriv --reuid postgres --regid postgres --init-groups"
install --directory --owner postgres --mode 700 "$PGDATA"
if ! test -s "$PGDATA/PG_VERSION"; then
    install --owner postgres --mode 600 "$POSTGRES_PASSWORD_FILE" /tmp/password
    $as_postgres initdb --encoding UTF8 --username "$POSTGRES_USER" --pwfile /tmp/password
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
    echo "CREATE DATABASE $POSTGRES_DB" | $as_postgres postgres --single postgres
fi
exec $as_postgres postgres -c listen_addresses='*'
