# The servers that the tests need. Each listens on loopback, and ends with the script that sources this.

scratch=$(mktemp -d)
servers=()

stop_servers() {
  for server in ${servers[@]+"${servers[@]}"}; do
    kill -KILL "$server" 2>/dev/null && wait "$server" 2>/dev/null || true
  done
  rm -rf "$scratch"
}
trap stop_servers EXIT

# Prints the path of the program $1, and installs conda-forge's package $2 under target/ if it must.
# Prints nothing if it cannot.
find_program() {
  command -v "$1" && return
  local prefix=$PWD/target/${2%%=*} installer
  if [[ ! -x $prefix/bin/$1 ]]; then
    installer=$(command -v micromamba || command -v mamba || command -v conda) || return 0
    echo "Installing $2 from conda-forge into $prefix" >&2
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$2" >&2 || return 0
  fi
  echo "$prefix/bin/$1"
}

# Runs the function $1 with a new `folder` and `port`, until its log shows the words $2.
start_server() {
  for _ in 1 2 3; do
    folder=$(mktemp -d "$scratch/XXXXXX")
    port=$((20000 + RANDOM % 10000))
    "$1" >"$folder/log" 2>&1 &
    servers+=($!)
    # It exits if a port is taken.
    for _ in {1..600}; do
      grep -qs "$2" "$folder/log" && return
      kill -0 $! 2>/dev/null || break
      sleep 0.2
    done
  done
  tail -n 20 "$folder/log" >&2
  echo "$1 did not start" >&2
  exit 1
}

start_mongod() {
  local program=$1
  # Each test has collections of its own, and each collection takes several files.
  ulimit -n 8192 2>/dev/null || true
  run_mongod() {
    exec "$program" --dbpath "$folder" --bind_ip 127.0.0.1 --port "$port" --nounixsocket --wiredTigerCacheSizeGB 1
  }
  start_server run_mongod 'Waiting for connections'
  export MONGODB_URI=mongodb://127.0.0.1:$port
}

# It has the bucket `captures`, and takes only requests that are signed with the key `test`, `test-secret`.
start_s3() {
  local program=$1
  run_weed() {
    cd "$folder"
    local ports=() part next=$port
    for part in s3 master volume filer; do
      ports+=("-$part.port=$((next++))" "-$part.port.grpc=$((next++))")
    done
    AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test-secret exec "$program" -logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 \
      -s3 "${ports[@]}" -s3.port.iceberg=0 -s3.localSocket=s3.sock -filer.localSocket=filer.sock \
      -master.telemetry=false -master.volumeSizeLimitMB=16
  }
  start_server run_weed 'Start Seaweed S3 API Server'
  echo 's3.bucket.create -name captures' | "$program" shell "-master=127.0.0.1:$((port + 2)).$((port + 3))" >>"$folder/log" 2>&1
  export S3_ENDPOINT=http://127.0.0.1:$port
}
