import { once } from 'node:events';
import net from 'node:net';
import { text } from 'node:stream/consumers';
import { portForward } from '../../kube/port-forward';
import { ConfigMap, PersistentVolume, PersistentVolumeClaim, Pod, Secret, Service } from '../../kube/resources';
import { readProcess } from '../../sandbox/process/tree';
import { client } from '../support/client';
import { eventually } from '../support/eventually';
import { between, faults } from '../support/faults';
import { kubectl } from '../support/kubectl';
import { useOpenNamespace } from '../support/namespaces';
import { describeIsolatedOnly, describeSandboxOnly } from '../support/sandbox-only';

const PORT = 7000;

/** Answers each line with its pod's name, or with what the line's host answers. */
const echoServer = `
  const net = require('node:net');
  net.createServer((socket) => socket.on('error', () => {}).on('data', (line) => {
    const host = String(line).trim();
    if (!host) return socket.write(process.env.HOSTNAME);
    const peer = net.connect(${PORT}, host).on('error', (error) => socket.write(error.code));
    peer.once('data', (name) => { socket.write(name); peer.destroy(); }).write('\\n');
  })).listen(${PORT}, process.argv[1]);`;

async function ask(socket: NodeJS.ReadWriteStream, line = ''): Promise<string> {
  socket.write(`${line}\n`);
  return String((await once(socket, 'data', { signal: AbortSignal.timeout(1000) }))[0]);
}

async function askAt(host: string, line = ''): Promise<string> {
  const socket = net.connect(PORT, host);
  return ask(socket, line).finally(() => socket.destroy());
}

describeSandboxOnly('the node stand-in', () => {
  // A tenant's network policies would keep these pods from the API server.
  const namespace = useOpenNamespace('stand-in');
  const key = (name: string) => ({ namespace, name });
  const logs = (name: string, ...args: string[]) => kubectl(['logs', '-n', namespace, name, ...args]);
  const create = (name: string, container: object, spec: object = {}) =>
    client.create(Pod, {
      metadata: { ...key(name), labels: { name } },
      spec: { containers: [{ name: 'main', image: 'busybox', ...container }], ...spec },
    });
  const shell = (script: string) => ({ command: ['sh', '-c', script] });
  const until = (name: string, status: object): Promise<any> =>
    eventually(async () => {
      const pod = await client.get(Pod, key(name));
      expect(pod?.status).toMatchObject(status);
      return pod;
    });
  const ready = { conditions: expect.arrayContaining([expect.objectContaining({ type: 'Ready', status: 'True' })]) };
  const waiting = (state: object) => ({ containerStatuses: [{ state: { waiting: state } }] });

  test('writes the status again when a write that timed out takes effect late', async () => {
    await create('late-write', shell('sleep infinity'));
    await until('late-write', ready);
    const late = { status: { conditions: [{ type: 'Ready', status: 'False' }] } };
    expect(await client.patchStatus(Pod, key('late-write'), late)).toMatchObject(late);
    await until('late-write', ready);
  });

  test('gives a container its environment and volumes, after its init containers, and keeps them current', async () => {
    const mounts = [
      { name: 'work', mountPath: '/work' },
      { name: 'login', mountPath: '/etc/login' },
    ];
    const value = 'it\'s "$(POD)" ${HOME} /work';
    await create(
      'files',
      {
        ...shell('echo "$GREETING|$VALUE|$(cat /work/note)"; while sleep 0.1; do cat /etc/login/password; echo; done'),
        env: [
          { name: 'POD', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } },
          { name: 'GREETING', value: 'hello $(POD)' },
          { name: 'VALUE', valueFrom: { configMapKeyRef: { name: 'settings', key: 'value' } } },
        ],
        volumeMounts: mounts,
      },
      {
        initContainers: [{ name: 'init', image: 'busybox', ...shell('id -un >/work/note'), volumeMounts: mounts }],
        volumes: [
          { name: 'work', emptyDir: {} },
          { name: 'login', secret: { secretName: 'login' } },
        ],
      },
    );
    await until('files', waiting({ message: 'secret "login" not found' }));
    await client.create(Secret, { metadata: key('login'), stringData: { password: 'first' } });
    await until('files', waiting({ reason: 'CreateContainerConfigError' }));
    await client.create(ConfigMap, { metadata: key('settings'), data: { value } });
    await eventually(async () => expect(await logs('files')).toContain(`hello files|${value}|nobody\nfirst\n`));

    await client.patch(Secret, key('login'), { stringData: { password: 'second' } });
    await eventually(async () => expect(await logs('files', '--tail=1')).toBe('second\n'));
    await client.delete(Pod, key('files'));
  });

  test('ends every process of a container with the main one, and restarts it', async () => {
    await create('tree', shell('(setsid sleep 600 &); exec sleep 600'));
    const pids = await eventually(async () => {
      const found = await faults().pids(key('tree'));
      expect(found.map((pid) => readProcess(pid)?.parent)).not.toContain(found[0]);
      expect(found).toHaveLength(2);
      return found;
    });
    process.kill(pids[0]!, 'SIGKILL');
    const restarted = { restartCount: 1, ready: true, lastState: { terminated: { exitCode: 137 } } };
    await until('tree', { containerStatuses: [restarted] });
    expect(pids.map(readProcess)).toEqual([undefined, undefined]);
  });

  test('restarts a container that fails its liveness probe, after SIGTERM', async () => {
    await create('sick', {
      ...shell('trap "echo terminated; exit 3" TERM; touch started; while sleep 0.1; do :; done'),
      startupProbe: { exec: { command: ['test', '-e', 'started'] } },
      livenessProbe: { exec: { command: ['false'] }, failureThreshold: 1 },
    });
    await until('sick', { containerStatuses: [{ lastState: { terminated: { exitCode: 3 } } }] });
    await eventually(async () => expect(await logs('sick', '--previous')).toContain('terminated'));
    await client.delete(Pod, key('sick'));
  });

  test('kills a deleted pod that ignores SIGTERM once its grace period is over', async () => {
    await create('deaf', shell('trap "" TERM; echo deaf; sleep 600'), { terminationGracePeriodSeconds: 1 });
    await eventually(async () => expect(await logs('deaf')).toBe('deaf\n'));
    const pids = await faults().pids(key('deaf'));
    await client.delete(Pod, key('deaf'));
    await eventually(async () => expect(await client.get(Pod, key('deaf'))).toBeUndefined());
    expect(pids.filter(readProcess)).toEqual([]);
  });

  test('says what it does not implement', async () => {
    await create('host', shell('true'), { volumes: [{ name: 'etc', hostPath: { path: '/etc' } }] });
    await create('image', { image: 'nginx:1' });
    const message = 'The sandbox does not implement spec.volumes[0].hostPath.';
    await until('host', waiting({ reason: 'UnsupportedBySandbox', message }));
    await until('image', waiting({ reason: 'ErrImagePull' }));
  });

  test('provisions a PVC, which keeps its data and its node, grows, can be wiped, and is reclaimed', async () => {
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    await client.create(PersistentVolumeClaim, { metadata: key('data'), spec });
    async function append(name: string): Promise<[string, string]> {
      await create(
        name,
        { ...shell(`echo ${name} >>/data/runs; cat /data/runs`), volumeMounts: [{ name: 'data', mountPath: '/data' }] },
        { restartPolicy: 'Never', volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] },
      );
      const pod = await until(name, { phase: 'Succeeded' });
      const output = await logs(name);
      await client.delete(Pod, key(name));
      return [pod.spec.nodeName, output];
    }
    const [node] = await append('one');
    expect(await append('two')).toEqual([node, 'one\ntwo\n']);
    await faults().wipeVolume(key('data'));
    expect(await append('three')).toEqual([node, 'three\n']);

    const larger = { spec: { resources: { requests: { storage: '2Gi' } } } };
    const name = (await client.patch(PersistentVolumeClaim, key('data'), larger)).spec!.volumeName!;
    await eventually(async () =>
      expect((await client.get(PersistentVolumeClaim, key('data')))?.status?.capacity).toEqual({ storage: '2Gi' }),
    );
    await client.delete(PersistentVolumeClaim, key('data'));
    await eventually(async () => expect(await client.get(PersistentVolume, { name })).toBeUndefined());
  });

  describe('with two servers', () => {
    const address: Record<string, string> = {};
    const select = (name: string) => client.patch(Service, key('echo'), { spec: { selector: { name } } });

    beforeAll(async () => {
      const container = {
        image: 'node',
        args: ['-e', echoServer, '0.0.0.0'],
        ports: [{ name: 'echo', containerPort: PORT }],
        readinessProbe: { tcpSocket: { port: 'echo' } },
      };
      await create('left', container, { nodeName: 'node-1' });
      await create('right', container, { nodeName: 'node-2' });
      for (const name of ['left', 'right']) address[name] = (await until(name, ready)).status.podIP;
      // The Service comes after the pods, which must learn its name all the same.
      const spec = { selector: { name: 'left' }, ports: [{ port: PORT, targetPort: 'echo' }] };
      address.service = (await client.create(Service, { metadata: key('echo'), spec })).spec!.clusterIP!;
    });

    beforeEach(async () => {
      for (const name of ['left', 'right']) {
        await eventually(async () => expect(await askAt(address[name]!)).toBe(name));
        await until(name, ready);
      }
    });
    afterEach(() => faults().restoreAll());

    test('a Service follows its selector for new connections, and leaves open ones alone', async () => {
      await select('left');
      await eventually(async () => expect(await askAt(address.service!)).toBe('left'));
      const open = net.connect(PORT, address.service!).unref();
      expect(await ask(open)).toBe('left');
      await select('nobody');
      await eventually(() => expect(askAt(address.service!)).rejects.toThrow(/ECONNREFUSED|ECONNRESET/));
      await select('right');
      await eventually(async () => expect(await askAt(address.service!)).toBe('right'));
      expect(await ask(open)).toBe('left');
      open.destroy();
    });

    test.each(['echo', `echo.${namespace}.svc`, `echo.${namespace}.svc.cluster.local`].map((name, i) => [i, name]))(
      'pods resolve a Service by name (form %i)',
      async (_, name) => {
        await select('right');
        await eventually(async () => expect(await askAt(address.left!, name)).toBe('right'));
        expect(await askAt(address.right!, name)).toBe('right');
      },
    );

    test('forwards a port through the API server', async () => {
      const stream = await portForward(client, key('left'), PORT);
      expect(await ask(stream)).toBe('left');
      stream.destroy();
      await expect(text(await portForward(client, key('left'), PORT + 1))).rejects.toThrow('ECONNREFUSED');
    });

    test('a frozen container answers once it is thawed', async () => {
      await faults().freezeContainer(key('left'));
      await expect(askAt(address.left!)).rejects.toThrow('aborted');
      await faults().thawContainer(key('left'));
      expect(await askAt(address.left!)).toBe('left');
    });

    describeIsolatedOnly('on an isolated network', () => {
      test('a cut link loses packets, also through a Service, and spares the other links', async () => {
        await select('right');
        await eventually(async () => expect(await askAt(address.service!)).toBe('right'));
        await faults().cut({ from: key('right'), to: 'clients' });
        await expect(askAt(address.service!)).rejects.toThrow('aborted');
        expect(await askAt(address.left!, address.right)).toBe('right');

        await faults().heal();
        await faults().cut(...between(key('left'), key('right')));
        await expect(askAt(address.left!, address.right)).rejects.toThrow('aborted');
        expect(await askAt(address.service!)).toBe('right');
      });

      test('a pod can be cut off from the API server alone', async () => {
        const probe = `const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
          setInterval(() => {
            const socket = require('node:net').connect({ host, port, timeout: 200 });
            const report = (word) => () => { console.log(word); socket.destroy(); };
            socket.on('connect', report('reached')).on('timeout', report('silence'));
          }, 300);`;
        await create('caller', { image: 'node', args: ['-e', probe] });
        const lastWord = (word: string) => eventually(async () => expect(await logs('caller', '--tail=1')).toBe(word));
        await lastWord('reached\n');
        await faults().cut(...between(key('caller'), 'api'));
        await lastWord('silence\n');
        await faults().heal();
        await lastWord('reached\n');
        await client.delete(Pod, key('caller'));
      });

      test("a dead node's pods go silent and stay Ready, and start again when it is revived", async () => {
        const open = net.connect(PORT, address.right!).unref();
        await ask(open);
        const pids = await faults().pids(key('right'));
        await faults().killNode('node-2');
        expect(pids.filter(readProcess)).toEqual([]);
        await expect(ask(open)).rejects.toThrow('aborted');
        open.destroy();
        expect((await client.get(Pod, key('right')))?.status).toMatchObject(ready);

        await faults().reviveNode('node-2');
        await until('right', { containerStatuses: [{ restartCount: 1, ready: true }] });
        expect(await askAt(address.right!)).toBe('right');
      });

      test('pods that are being removed when their node dies go once it is back', async () => {
        const names = ['gone-1', 'gone-2', 'gone-3', 'gone-4'];
        for (const name of names) await create(name, { command: ['sleep', '600'] }, { nodeName: 'node-3' });
        for (const name of names) await until(name, ready);
        for (const name of names) await client.delete(Pod, key(name));
        await Promise.all([faults().killNode('node-3'), faults().reviveNode('node-3')]);
        for (const name of names)
          await eventually(async () => expect(await client.get(Pod, key(name))).toBeUndefined());
      });
    });
  });
});
