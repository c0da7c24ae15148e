export const tool = "count_jars";
