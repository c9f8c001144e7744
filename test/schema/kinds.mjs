export default (input) => Object.fromEntries(Object.entries(input).map(([key, value]) => [key, value.constructor.name]))
