/** Returns a function that calls `create` once for each distinct key, and caches the value. */
export function memoizeByKey<T>(create: (...key: string[]) => T): (...key: string[]) => T {
  const cache = new Map<string, T>();
  return (...key) => {
    const cacheKey = JSON.stringify(key);
    const value = cache.get(cacheKey) ?? create(...key);
    cache.set(cacheKey, value);
    return value;
  };
}
