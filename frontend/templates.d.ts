// The templates decide which kind of element a selector or an id finds, and the type check cannot read them.
// Such an element therefore takes the type that the JSDoc of its variable or parameter gives it.
interface ParentNode {
  querySelector(selectors: string): any;
  querySelectorAll(selectors: string): NodeListOf<any>;
}

interface Element {
  closest(selectors: string): any;
}

interface Document {
  getElementById(id: string): any;
  getElementsByName(name: string): NodeListOf<any>;
}

// A form's controls, by their names.
interface HTMLFormControlsCollection {
  [name: string]: any;
}

interface DocumentEventMap {
  steered: CustomEvent<{ action: string; result: any }>;
}
