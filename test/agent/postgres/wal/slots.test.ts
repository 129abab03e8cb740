import { planSlotSteps, type Slot, type SlotView } from '../../../../agent/postgres/wal/slots';

const slot = (more: Partial<Slot> = {}): Slot => ({
  name: 'peer',
  active: false,
  restart: 900,
  holdsXmin: false,
  ...more,
});
const view: SlotView = {
  slots: [],
  peers: new Map([['peer', 990]]),
  standby: false,
  position: 1000,
  redo: 950,
  limitBytes: 500,
};
const [drop, create] = [
  { kind: 'drop', name: 'peer' },
  { kind: 'create', name: 'peer' },
];

test.each<[string, Partial<SlotView>, object[]]>([
  ['a new peer gets a slot', {}, [create]],
  ['a slot within the limit stays', { slots: [slot()] }, []],
  ['the slot of a peer that has left is dropped', { slots: [slot()], peers: new Map() }, [drop]],
  ['a slot past the limit is created again', { slots: [slot({ restart: 100 })] }, [drop, create]],
  [
    'a slot past the limit is created again even if its standby is connected',
    { slots: [slot({ restart: 100, active: true })] },
    [drop, create],
  ],
  [
    'a slot past the limit stays if a new slot would keep as much WAL',
    { slots: [slot({ restart: 100 })], redo: 100 },
    [],
  ],
  ['a slot that PostgreSQL has invalidated is created again', { slots: [slot({ restart: null })] }, [drop, create]],
  [
    "a standby advances its peer's slot, up to its own restartpoint",
    { slots: [slot()], standby: true },
    [{ kind: 'advance', name: 'peer', to: 950 }],
  ],
  [
    'a standby keeps the WAL of a peer that is away',
    { slots: [slot()], standby: true, peers: new Map([['peer', undefined]]) },
    [],
  ],
  ["a former primary releases a slot's xmin", { slots: [slot({ holdsXmin: true })], standby: true }, [drop, create]],
])('%s', (_, changes, steps) => {
  expect(planSlotSteps({ ...view, ...changes })).toEqual(steps);
});
