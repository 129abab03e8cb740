import { version } from '../../package.json';

export const PACKAGE = 'howdah';
export const RELEASE_NAME = `${PACKAGE}.v${version}`;

export interface Release {
  /** The versions of PostgreSQL that have an image, beside those of the catalog. */
  readonly postgresql: readonly string[];
  readonly channel: string;
  readonly provider: string;
}
