// @ts-check
// The engine cannot interrupt a built-in function. These guards reject the inputs on which one would run for minutes.
() => {
  const { apply } = Reflect;
  // The memory limit admits no dense array of this length, so only a sparse array or an array-like object exceeds it.
  const maxLength = 2 ** 24;
  const maxComparisonCount = 2 ** 32;

  /** @type {(prototype: any, names: string, check: (receiver: any, values: any[]) => void) => void} */
  const guardMethods = (prototype, names, check) => {
    for (const name of names.split(" ")) {
      const method = prototype[name];
      prototype[name] = function (/** @type {any[]} */ ...values) {
        check(this, values);
        return apply(method, this, values);
      };
    }
  };

  /** @type {(array: any) => void} */
  const checkLength = (array) => {
    if (array?.length > maxLength) {
      throw new RangeError(`the array length ${array.length} exceeds ${maxLength}; use a Map for large indexes`);
    }
  };
  guardMethods(
    Array.prototype,
    "copyWithin every filter flat flatMap forEach includes indexOf join lastIndexOf map reduce reduceRight reverse " +
      "shift slice some sort splice toLocaleString unshift",
    checkLength,
  );
  guardMethods(Array.prototype, "concat", (array, values) => {
    checkLength(array);
    for (const value of values) if (Array.isArray(value)) checkLength(value);
  });

  // A search compares the pattern at each index of the text.
  guardMethods(String.prototype, "includes indexOf lastIndexOf replace replaceAll split", (text, values) => {
    const pattern = values[0];
    if (typeof pattern !== "string" || pattern.length <= 1024) return;
    if ((text.length - pattern.length) * pattern.length > maxComparisonCount) {
      throw new RangeError(`a search for ${pattern.length} characters in ${text.length} is too slow; shorten it`);
    }
  });
};
