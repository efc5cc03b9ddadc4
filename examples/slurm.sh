#!/bin/bash
#SBATCH --ntasks=128 --cpus-per-task=1 --mem-per-cpu=1G --time=2:00:00
#
# sbatch slurm.sh experiment.yaml
#
# Runs mcsim on every task of the allocation. Submit it again to resume. The environment and the
# current folder must be on a file system that all nodes share.
set -euo pipefail

# A key for this job alone, in a folder that only you can read. Without it, nobody can connect.
private="$(mktemp -d "$PWD/.mcsim-job.XXXXXX")"
trap 'kill $(jobs -p) 2>/dev/null || true; rm -rf "$private"' EXIT
openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=mcsim \
    -keyout "$private/key.pem" -out "$private/cert.pem" 2>/dev/null
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE="$private/cert.pem"
for role in SCHEDULER WORKER CLIENT; do
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__CERT=$private/cert.pem"
    export "DASK_DISTRIBUTED__COMM__TLS__${role}__KEY=$private/key.pem"
done

# Ports are picked freely. Dask's status pages ask for no key, so they are emptied and kept local.
export DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES="[]" DASK_DISTRIBUTED__WORKER__HTTP__ROUTES="[]"
shared=(--scheduler-file "$private/scheduler.json" --protocol tls --no-dashboard
        --dashboard-address 127.0.0.1:0)
dask scheduler "${shared[@]}" --host "$(hostname)" --port 0 &
srun dask worker "${shared[@]}" --nworkers "${SLURM_CPUS_PER_TASK:-1}" --nthreads 1 &

mcsim run "$@" --scheduler "$private/scheduler.json"
