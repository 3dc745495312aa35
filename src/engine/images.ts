export interface ImageInfo {
  id: string;
  labels: Record<string, string>;
  entrypoint: string[];
  cmd: string[];
  /** The paths that the image declares with VOLUME. */
  volumes: string[];
}

export interface Images {
  /** Never pulls. */
  inspect(reference: string): Promise<ImageInfo | undefined>;
}
