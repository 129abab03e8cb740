export type ScalarValue = string | number | boolean | null;

const WORDS = new Map<string, ScalarValue>(
  (
    [
      [true, 'y Y yes Yes YES on On ON true True TRUE'],
      [false, 'n N no No NO off Off OFF false False FALSE'],
      [null, ' ~ null Null NULL'],
      [NaN, '.nan .NaN .NAN'],
      [Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'],
      [-Infinity, '-.inf -.Inf -.INF'],
    ] as const
  ).flatMap(([value, words]) => words.split(' ').map((word) => [word, value] as const)),
);

/**
 * What Kubernetes makes of a scalar with no quotes. Its parser is neither YAML 1.1 nor 1.2, so no schema of the `yaml`
 * package will do: `on` is true and `017` is 15, while dates and `1:30` stay text.
 */
export function resolveScalar(source: string): ScalarValue {
  const word = WORDS.get(source);
  if (word !== undefined) return word;
  if (!/^[-+]|^\.?\d/.test(source)) return source;
  const [, sign, digits = ''] = /^([-+]?)(.*)$/s.exec(source.replaceAll('_', '')) ?? [];
  const isNumber = /^(0x[\da-f]+|0o[0-7]+|0b[01]+|(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?)$/i.test(digits);
  const size = /^0[0-7]+$/.test(digits) ? Number.parseInt(digits, 8) : Number(digits);
  if (!isNumber || !Number.isFinite(size)) return source;
  return sign === '-' ? 0 - size : size;
}

/** Such as "the number 14.1". */
export function describeScalar(value: ScalarValue): string {
  return value === null ? 'null' : `the ${typeof value} ${value}`;
}
