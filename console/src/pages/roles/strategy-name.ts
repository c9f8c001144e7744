export const strategyName = (strategy: string): string => (strategy === 'react' ? 'ReAct' : strategy)
