import { findUnsupportedFields } from '../../../sandbox/node/pod-admission';

test.each<[object, object, string[]]>([
  [{ hostNetwork: false, tolerations: [] }, { resources: {} }, []],
  [{ hostNetwork: true }, {}, ['spec.hostNetwork']],
  [{ fieldOfALaterRelease: 1 }, {}, ['spec.fieldOfALaterRelease']],
  [{ initContainers: [{ name: 'i', restartPolicy: 'Always' }] }, {}, ['spec.initContainers[0].restartPolicy']],
  [{ volumes: [{ name: 'v', csi: {} }] }, {}, ['spec.volumes[0].csi']],
  [{}, { readinessProbe: { grpc: {} } }, ['spec.containers[0].readinessProbe.grpc']],
  [{}, { ports: [{ containerPort: 1, hostPort: 1 }] }, ['spec.containers[0].ports[0].hostPort']],
  [{}, { lifecycle: { postStart: {}, preStop: { exec: {} } } }, ['spec.containers[0].lifecycle.postStart']],
  [{}, { env: [{ valueFrom: { resourceFieldRef: {} } }] }, ['spec.containers[0].env[0].valueFrom.resourceFieldRef']],
])('a pod with %j and a container with %j is refused for %j', (pod, container, fields) => {
  expect(findUnsupportedFields({ ...pod, containers: [{ name: 'c', ...container }] })).toEqual(fields);
});
