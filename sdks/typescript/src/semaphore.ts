/** A counting semaphore that grants its permits in the order of the requests. */
export class Semaphore {
  readonly #waiters: (() => void)[] = [];
  #permitCount: number;

  constructor(permitCount: number) {
    this.#permitCount = permitCount;
  }

  /** Resolves with a permit, which is held until it is disposed of. */
  async acquire(): Promise<Disposable> {
    if (--this.#permitCount < 0) await new Promise<void>((resolve) => this.#waiters.push(resolve));
    return {
      [Symbol.dispose]: () => {
        this.#permitCount++;
        this.#waiters.shift()?.();
      },
    };
  }
}
