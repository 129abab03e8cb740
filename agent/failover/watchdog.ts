import { type ChildProcess, spawn } from 'node:child_process';
import { uptime } from 'node:os';

// The watchdog is a shell script, because a shell takes 1 MB of memory and a second Node.js process takes 40 MB. The
// script reads deadlines in hundredths of a second since boot, so a deadline stays correct however late it is written.
// A deadline of 0 disarms the watchdog. It also stops PostgreSQL when the agent dies, which closes the pipe.
const SCRIPT = `
trap '' TERM INT
signal() {
  for process in /proc/[0-9]*; do
    if [[ $process/cwd -ef $data ]] && read -r name <"$process/comm" && [[ $name == postgres ]]; then
      kill "-$1" "\${process#/proc/}"
    fi
  done 2>/dev/null
}
data=$1 deadline=0
while :; do
  wait=()
  if ((deadline)); then
    read -r up _ </proc/uptime
    left=$((deadline - 10#\${up/./}))
    ((left > 0)) || left=1
    printf -v seconds %d.%02d $((left / 100)) $((left % 100))
    wait=(-t "$seconds")
  fi
  read -r "\${wait[@]}" next
  status=$?
  if ((status == 0)); then deadline=$next; continue; fi
  signal QUIT
  sleep 0.1
  signal KILL
  ((status > 128)) || exit 0
  deadline=0
done
`;

/** Stops PostgreSQL at a deadline, from outside the agent's process, so that a frozen agent cannot leave it serving. */
export class Watchdog {
  private readonly child: ChildProcess;

  /** @param onLost is called if the watchdog itself ends. */
  constructor(dataDir: string, onLost: (why: string) => void) {
    this.child = spawn('bash', ['-c', SCRIPT, 'howdah-watchdog', dataDir], { stdio: ['pipe', 'ignore', 'inherit'] });
    this.child.on('error', (error) => onLost(error.message));
    this.child.on('exit', (code, signal) => onLost(`it ended with ${signal ?? code}`));
    this.child.stdin?.on('error', (error) => onLost(error.message));
  }

  /** Sets the deadline, on the clock of `performance.now()`. Null disarms the watchdog. */
  set(at: number | null): void {
    // The uptime is read first, so that a pause between the two readings makes the deadline earlier.
    const deadline = at === null ? 0 : Math.floor(uptime() * 100 + (at - performance.now()) / 10);
    this.child.stdin?.write(`${deadline}\n`);
  }
}
